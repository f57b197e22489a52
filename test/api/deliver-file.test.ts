import { expect, onTestFinished, test, vi } from "vitest";
import { deliverFile } from "../../src/cli/deliver-file.js";

test("mail deliver refuses SMTP port 0 before it does anything else", async () => {
  vi.stubEnv("WAKELANE_SMTP_PORT", "0");
  onTestFinished(() => void vi.unstubAllEnvs());
  // There is no such file, so even without the refusal nothing is dialled.
  await expect(deliverFile("no-such-mail.eml", {})).rejects.toThrow("WAKELANE_SMTP_PORT is 0");
});
