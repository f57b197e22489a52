import { serveHandoffs, wake } from "./glue.js";

await serveHandoffs((handoff) => void wake(handoff));
