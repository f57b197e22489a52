import { defineConfig } from "vite";

export default defineConfig({
  // Relative to the <base> that the server writes, so that the console also works below a path.
  base: "./",
  build: {
    outDir: "../dist/console",
    emptyOutDir: true,
    chunkSizeWarningLimit: 1000,
    // The component library marks its files for server rendering, which we do not use.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
