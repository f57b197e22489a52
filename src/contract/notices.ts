/** A notice from the server ends with its commands, which the console and a chat leave out. */

const LEAD = "\n\nOn the command line: ";

export function withCommands(body: string, commands: string[] = []): string {
  return commands.length === 0
    ? body
    : `${body}${LEAD}${commands.map((command) => `\`wakelane ${command}\``).join(", ")}.`;
}

export function withoutCommands(body: string): string {
  const start = body.lastIndexOf(LEAD);
  return start < 0 ? body : body.slice(0, start);
}
