import "./no-eval.js";
import "@mantine/core/styles.css";
import "./styles.css";
import { MantineProvider } from "@mantine/core";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { App } from "./app.js";
import { BASE_PATH, queryClient } from "./data/api.js";
import { keepFocus } from "./parts/keep-focus.js";
import { guardPresses } from "./parts/press-guard.js";
import { readableColors, theme } from "./theme.js";

const nonce = document.querySelector<HTMLMetaElement>("meta[name=style-nonce]")?.content ?? "";
// The name under which a dialog's scroll lock looks for it.
Object.assign(globalThis, { __webpack_nonce__: nonce });

guardPresses();
keepFocus();

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <MantineProvider
      theme={theme}
      cssVariablesResolver={readableColors}
      defaultColorScheme="auto"
      getStyleNonce={() => nonce}
    >
      <QueryClientProvider client={queryClient}>
        <Router base={BASE_PATH}>
          <App />
        </Router>
      </QueryClientProvider>
    </MantineProvider>
  </StrictMode>,
);
