import type { Caller } from "../accounts/caller.js";
import { LARGEST_MAIL_BYTES } from "../contract/mail-fields.js";
import type { Input, Output } from "../contract/operations.js";
import { contentToPassOn, inMemory } from "../files/contents.js";
import { hopOfReminder } from "../handoffs/reminders.js";
import { type Extras, sendMessage } from "../mail/sending/send-message.js";
import { invalid } from "../platform/errors.js";
import type { Commit, Context } from "../platform/runtime/context.js";

/** A send takes copies of its files, so what the owner approves cannot change or vanish before it goes. */
export async function sendWithFiles(
  context: Context,
  caller: Caller,
  input: Input<"sendMessage">,
  commit: Commit<Output<"sendMessage">>,
): Promise<Output<"sendMessage">> {
  const send = (files: Extras["files"]): Promise<Output<"sendMessage">> =>
    sendMessage(context, caller, input, { files, followUpHop: (writing) => hopOfReminder(writing, caller) }, commit);
  if (!input.files?.length) return send([]);
  const files = await Promise.all(input.files.map((id) => contentToPassOn(context, caller, id)));
  const size = files.reduce((sum, file) => sum + file.size, 0);
  if (size > LARGEST_MAIL_BYTES)
    throw invalid(
      `files must fit in a mail of 25 MiB, which holds about 18 MiB once encoded. These have ${(size / 2 ** 20).toFixed(1)} MiB.`,
    );
  return inMemory(async () => {
    const copies = files.map(async ({ filename, content_type, charset, read }) => ({
      filename,
      content_type,
      charset,
      content: await read(),
    }));
    return send(await Promise.all(copies));
  });
}
