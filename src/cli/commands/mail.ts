import type { Delivery } from "../../client/index.js";
import { SetupError } from "../../platform/errors.js";
import { counted } from "../../platform/text.js";
import { api, listing, type Parent, print, printing, repeated, wholeNumber } from "../command.js";
import { download, save } from "../save.js";
import { printText } from "../show-files.js";
import { showDeliveries, showDelivery } from "../show-mail.js";
import { addAddressCommands } from "./addresses.js";
import { addSendingCommands } from "./sending.js";

export function addMailCommands(program: Parent): void {
  const mail = program.command("mail").description("addresses and their mail");
  addAddressCommands(mail);
  addReadingCommands(mail);
  addDecidingCommands(mail);
  addSendingCommands(mail);

  printing(mail, "deliver", "hand a saved message to this machine's server over SMTP, to try things out")
    .argument("<file>", "an .eml file, or - for standard input")
    .option("--to <address>", "an envelope recipient; repeat it for more (default: To and Cc)", repeated)
    .option("--from <address>", "the envelope sender (default: From)")
    .action(async (file, { json, ...envelope }) => {
      const outcome = await (await import("../deliver-file.js")).deliverFile(file, envelope);
      print(
        json,
        outcome,
        ({ accepted }) =>
          `Accepted for ${accepted.join(", ")}. \`wakelane mail list\` shows whether it was delivered or held.`,
      );
      if (outcome.rejected.length > 0)
        throw new SetupError(`The server refused ${outcome.rejected.join(", ")}. Check that the address is claimed.`);
    });
}

function addReadingCommands(mail: Parent): void {
  listing(mail, "list", "list or search mail, newest first", true)
    .option("--search <words>", "words that must all occur")
    .option("--address <address>", "at this address only")
    .option("--status <status>", "such as held or delivered")
    .option("--open", "only delivered mail that is not closed")
    .option("--label <label>", "with this label only")
    .option("--thread <id>", "in this thread only")
    .action(async ({ json, search, status, thread, ...filter }) => {
      print(
        json,
        await api().listDeliveries({ q: search, status: status as Delivery["status"], thread_id: thread, ...filter }),
        showDeliveries,
      );
    });

  printing(mail, "read", "read one mail, or the text of one attachment")
    .argument("<id>")
    .option("--attachment <n>", "counted from 0", wholeNumber)
    .action(async (id, { json, attachment: n }) =>
      n === undefined
        ? print(json, await api().getDelivery({ id }), showDelivery)
        : printText(json, await api().readAttachmentText({ id, n })),
    );

  printing(mail, "save", "save a mail as it was received, or one attachment")
    .argument("<id>")
    .argument("<file>", "a new file, or - for standard output")
    .option("--attachment <n>", "counted from 0", wholeNumber)
    .action(async (id, file, { json, attachment: n }) => {
      const content = n === undefined ? download("downloadRaw", { id }) : download("downloadAttachment", { id, n });
      await save(json, await content, file);
    });

  printing(mail, "label", "add labels to a mail, or take them off")
    .argument("<id>")
    .argument("[labels...]", "to add")
    .option("--remove <label>", "repeat it for more", repeated)
    .action(async (id, add, { json, remove }) =>
      print(json, await api().labelDelivery({ id, add, remove }), ({ labels }) =>
        labels.length > 0 ? `${id} is labelled ${labels.join(", ")}.` : `${id} has no labels.`,
      ),
    );

  printing(mail, "close", "mark delivered mail as handled")
    .argument("<id>")
    .action(async (id, { json }) => print(json, await api().closeDelivery({ id }), () => `Closed ${id}.`));
}

function addDecidingCommands(mail: Parent): void {
  printing(mail, "release", "deliver held mail to its lane")
    .argument("<id>")
    .option("--allow-sender", "also put its sender on the allow list")
    .action(async (id, { json, allowSender }) => {
      print(json, await api().releaseDelivery({ id, allow_sender: allowSender }), ({ lane, from, from_proven }) => {
        const unproven = from_proven
          ? ""
          : " Their mail is still held whenever SPF or DKIM does not prove it, as happened here.";
        return `Delivered ${id} to ${lane}.${allowSender ? ` ${from.address} is on the allow list.${unproven}` : ""}`;
      });
    });

  printing(mail, "reject", "keep held mail from its lane")
    .argument("<id>")
    .option("--block-sender", "also put its sender on the block list")
    .action(async (id, { json, blockSender }) => {
      print(json, await api().rejectDelivery({ id, block_sender: blockSender }), ({ from, from_proven }) =>
        blockSender && !from_proven
          ? `Rejected ${id}. It may be forged, and the real ${from.address} is blocked too.`
          : `Rejected ${id}.`,
      );
    });

  printing(mail, "delete", "delete for good all mail that meets every condition")
    .argument("[ids...]")
    .option("--address <address>", "at this address")
    .option("--status <status>", "such as held or rejected")
    .option("--before <date>", "that came before this date or time, in UTC")
    .action(async (ids, { json, status, ...filter }) => {
      const [only, second] = ids;
      if (only && !second && !status && Object.keys(filter).length === 0) {
        await api().deleteDelivery({ id: only });
        return print(json, { deleted: 1 }, () => "Deleted 1 mail.");
      }
      const chosen = { ids: ids.length > 0 ? ids : undefined, status: status as Delivery["status"], ...filter };
      print(json, await api().deleteDeliveries(chosen), ({ deleted }) => `Deleted ${counted(deleted, "mail")}.`);
    });
}
