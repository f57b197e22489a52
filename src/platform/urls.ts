/** Whether a URL means "this machine", and so leads nowhere from a phone or another service. It is no guard: net/ has that. */
export function isLocalUrl(url: string): boolean {
  return /^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(url).hostname);
}
