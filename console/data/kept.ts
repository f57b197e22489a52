/** What this tab remembers across a reload and a new sign-in. It belongs to one account, and holds no password, key or signing secret. */

const PREFIX = "wakelane ";

export function kept<T>(name: string): T | undefined {
  try {
    return JSON.parse(sessionStorage.getItem(PREFIX + name) ?? "") as T;
  } catch {
    return undefined;
  }
}

/** `undefined` forgets it. */
export function keep(name: string, value: unknown): void {
  try {
    if (value === undefined) sessionStorage.removeItem(PREFIX + name);
    else sessionStorage.setItem(PREFIX + name, JSON.stringify(value));
  } catch {
    // Storage that is full or switched off must not stop the typing.
  }
}

/** Forgets everything, unless it was kept for this account. */
export function keepOnlyFor(account: string | undefined): void {
  const before = kept<string>("account");
  if (before !== undefined && before !== account)
    for (const name of Object.keys(sessionStorage)) if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
  keep("account", account);
}
