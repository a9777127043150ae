export function wantsColour(): boolean {
  const { FORCE_COLOR = "0" } = process.env;
  return process.stdout.isTTY ? process.stdout.hasColors() : !["0", "false"].includes(FORCE_COLOR);
}

/** Gives text a terminal style, by its SGR code, if `colour` is on. */
export function painter(colour: boolean): (style: string, text: string) => string {
  return (style, text) => (colour && style && text ? `\x1b[${style}m${text}\x1b[0m` : text);
}
