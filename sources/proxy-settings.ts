// The variables that name a proxy, as Python's httpx reads them.

const variable = (name: string): string => process.env[name] ?? process.env[name.toUpperCase()] ?? "";

export const hasProxy = (): boolean => ["http_proxy", "https_proxy", "all_proxy"].some(variable);

/** "example.com" stands for that host and those under it, and ".example.com" only for those under it. */
function isExempt({ hostname, port, protocol }: URL, entry: string): boolean {
  if (entry === "*" || hostname === `[${entry}]`) return true;
  const [, scheme = protocol, host, wanted] = /^(?:(\w+:)\/\/)?\*?(.*?)(?::(\d+))?$/.exec(entry) ?? [];
  if (!host || scheme !== protocol) return false;
  if (wanted && wanted !== (port || (protocol === "https:" ? "443" : "80"))) return false;
  return hostname === host || hostname.endsWith(host.startsWith(".") ? host : `.${host}`);
}

export function proxyFor(url: URL): URL | undefined {
  const name = [`${url.protocol.slice(0, -1)}_proxy`, "all_proxy"].find(variable);
  const exemptions = variable("no_proxy")
    .toLowerCase()
    .split(/[\s,]+/);
  if (!name || exemptions.some((entry) => isExempt(url, entry))) return undefined;
  const address = variable(name).includes("://") ? variable(name) : `http://${variable(name)}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  // The address may hold a password.
  throw new Error(`${name.toUpperCase()} must be the address of an http:// or https:// proxy`);
}
