const DOMAIN = /^(?=.{1,253}$)([a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?)(\.[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9])?)*$/;
/** RFC 5322, 3.2.3 with RFC 6532: a dot-atom. Quoted forms, routes and `%` or `!` paths are left out on purpose. */
const LOCAL_PART = /^(?=.{1,64}$)[\p{L}\p{N}\p{M}#$&'*+/=?^_`{|}~-]+(\.[\p{L}\p{N}\p{M}#$&'*+/=?^_`{|}~-]+)*$/u;

/** In lower-case ASCII, or undefined if it is no domain. */
export function normalDomain(text: string): string | undefined {
  const ascii = /[/\\?#%:@\s]/.test(text.trim())
    ? ""
    : (URL.parse(`http://${text.trim().replace(/\.$/, "")}`)?.hostname ?? "");
  return DOMAIN.test(ascii) ? ascii : undefined;
}

/** One bare address in the form that we compare, or undefined if the text is anything else. */
export function normalAddress(text: string): string | undefined {
  const [local = "", domainText = "", ...more] = text.trim().normalize("NFC").toLowerCase().split("@");
  const domain = normalDomain(domainText);
  return domain && more.length === 0 && LOCAL_PART.test(local) ? `${local}@${domain}` : undefined;
}

export function domainOf(address: string): string {
  return address.slice(address.lastIndexOf("@") + 1);
}

export function localPartOf(address: string): string {
  return address.slice(0, Math.max(0, address.lastIndexOf("@")));
}
