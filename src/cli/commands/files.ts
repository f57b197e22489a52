import { SetupError } from "../../platform/errors.js";
import { api, isMail, listing, type Parent, print, printing, wholeNumber } from "../command.js";
import { openLocalFile, upload } from "../local-file.js";
import { pageTable, time } from "../output.js";
import { download, save } from "../save.js";
import { describeFile, printText } from "../show-files.js";
import { showDelivery } from "../show-mail.js";

/** A note lists mail among its files, so the id of a mail can be read and saved here too. */
export function addFileCommands(program: Parent): void {
  const files = program.command("file").description("the files that handoffs, notes, results and mail carry");

  printing(files, "add", "store a file, to give its id to --attach")
    .argument("<file>", "a path, - for standard input, or with --attachment the id of a mail")
    .option("--name <name>", "in the place of its own")
    .option("--attachment <n>", "counted from 0", wholeNumber)
    .action(async (source, { json, name, attachment: n }) => {
      if (source === "-" && name === undefined) throw new SetupError("Give the file a name with --name.");
      const stored = await (n === undefined
        ? upload(api(), await openLocalFile(source, name))
        : api().makeFile({ delivery_id: source, n, filename: name }));
      print(json, stored, () => `Stored ${stored.id}: ${describeFile(stored)}.`);
    });

  listing(files, "list", "list your lane's files, newest first", true)
    .option("--lane <lane>", "one lane's (owner)")
    .action(async ({ json, ...filter }) => {
      print(json, await api().listFiles(filter), (page) =>
        pageTable(
          page,
          {
            id: (file) => file.id,
            created: (file) => time(file.created_at),
            lane: (file) => file.lane,
            bytes: (file) => file.size,
            name: (file) => file.filename,
          },
          "No files.",
        ),
      );
    });

  printing(files, "read", "print the text of a file, such as a PDF or a workbook")
    .argument("<id>", "of a file, or of a mail that was passed on")
    .action(async (id, { json }) =>
      isMail(id)
        ? print(json, await api().getDelivery({ id }), showDelivery)
        : printText(json, await api().readFileText({ id })),
    );

  printing(files, "save", "save a file as it is")
    .argument("<id>", "of a file, or of a mail that was passed on")
    .argument("<file>", "a new file, or - for standard output")
    .action(async (id, file, { json }) =>
      save(json, await download(isMail(id) ? "downloadRaw" : "downloadFile", { id }), file),
    );

  printing(files, "delete", "delete a file for good")
    .argument("<id>")
    .action(async (id, { json }) => print(json, await api().deleteFile({ id }), () => `Deleted ${id}.`));
}
