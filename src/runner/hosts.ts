/** How each MCP host is told of this server. */

export interface HostSetup {
  /** Where its configuration lives. */
  file: string;
  configuration(url: string, key: string): string;
}

const asJson = (server: object): string => JSON.stringify({ mcpServers: { wakelane: server } }, null, 2);
const bearing = (key: string): object => ({ headers: { Authorization: `Bearer ${key}` } });

export const HOSTS = {
  claude: {
    file: ".mcp.json, in the agent's folder",
    configuration: (url, key) => asJson({ type: "http", url, ...bearing(key) }),
  },
  codex: {
    file: "~/.codex/config.toml",
    configuration: (url, key) =>
      `[mcp_servers.wakelane]\nurl = ${JSON.stringify(url)}\nhttp_headers = { Authorization = "Bearer ${key}" }`,
  },
  gemini: { file: "~/.gemini/settings.json", configuration: (url, key) => asJson({ httpUrl: url, ...bearing(key) }) },
  cursor: { file: "~/.cursor/mcp.json", configuration: (url, key) => asJson({ url, ...bearing(key) }) },
} satisfies Record<string, HostSetup>;

export function mcpUrlAt(serverUrl: string): string {
  return `${serverUrl.replace(/\/+$/, "")}/mcp`;
}
