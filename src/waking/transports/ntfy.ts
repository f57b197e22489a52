import { SECOND } from "../../platform/time.js";
import { isLocalUrl } from "../../platform/urls.js";
import { bearer, on429, preset } from "./preset.js";
import type { Transport } from "./transport.js";

/** ntfy turns a message of over 4,096 bytes into an attachment. */
const MOST_LINES = 10;

export const ntfy: Transport = preset({
  label: "ntfy",
  exampleUrl: "https://ntfy.sh/TOPIC",
  path: /\/[\w-]{1,64}$/,
  secret: "optional_token",
  forOwner: true,
  setup:
    "Subscribe to the topic on your phone. Anyone who knows an open topic's name can read it, so choose a long random one.",
  prompt: null,
  request({ url, secret, gists, link }) {
    // On a phone, that address is the phone itself.
    const click = isLocalUrl(link) ? undefined : link;
    return {
      // JSON goes to the server's root, with the topic inside.
      url: new URL(".", url).href,
      headers: bearer(secret),
      body: JSON.stringify({
        topic: new URL(url).pathname.split("/").at(-1),
        title: link.includes("/approvals/") ? "An approval waits for you" : "Something waits for you",
        message: [...linesFor(gists), ...(click ? [click] : [])].join("\n"),
        click,
      }),
    };
  },
  deadlineMs: 10 * SECOND,
  slowDown: on429,
  dropsRepeatsForMs: 0,
});

function linesFor(gists: string[]): string[] {
  if (gists.length === 0) return ["Nothing, as this is a test."];
  const lines = [...new Set(gists)].map((gist) => {
    const count = gists.filter((each) => each === gist).length;
    return count === 1 ? `${gist}.` : `${gist} (${count}).`;
  });
  return lines.length > MOST_LINES ? [...lines.slice(0, MOST_LINES), "And more."] : lines;
}
