import named from "color-name";

/** Red, green and blue from 0 to 255, and alpha from 0 to 1. */
export type Colour = readonly [number, number, number, number];

export function parseColour(text: string): Colour | undefined {
  if (text === "") return undefined;
  if (text === "transparent") return [0, 0, 0, 0];
  if (Object.hasOwn(named, text)) return [...named[text as keyof typeof named], 1];
  if (/^#(?:[\da-f]{3,4}|[\da-f]{6}|[\da-f]{8})$/.test(text)) {
    const digits = text.length <= 5 ? text.slice(1).replace(/./g, "$&$&") : text.slice(1);
    const byte = (at: number) => Number.parseInt(digits.slice(at, at + 2) || "ff", 16);
    return [byte(0), byte(2), byte(4), byte(6) / 255];
  }
  const [, model, list] = /^(rgb|hsl)a?\(([^()]*)\)$/.exec(text) ?? [];
  if (!model) return undefined;
  const [first = "", second = "", third = "", alpha = "1"] = list?.trim().split(/[\s,/]+/) ?? [];
  const colour: Colour =
    model === "rgb"
      ? [amount(first, 255), amount(second, 255), amount(third, 255), amount(alpha, 1)]
      : fromHsl(Number.parseFloat(first), amount(second, 100) / 100, amount(third, 100) / 100, amount(alpha, 1));
  return colour.some(Number.isNaN) ? undefined : colour;
}

/** A number or a percentage, kept between 0 and `full`. */
export function amount(text: string, full: number): number {
  return Math.max(0, Math.min(full, Number.parseFloat(text) * (text.endsWith("%") ? full / 100 : 1)));
}

/** CSS Color 4 §7.1. */
function fromHsl(hue: number, saturation: number, lightness: number, alpha: number): Colour {
  const channel = (offset: number) => {
    const sector = (((offset + hue / 30) % 12) + 12) % 12;
    const reach = saturation * Math.min(lightness, 1 - lightness);
    return 255 * (lightness - reach * Math.max(-1, Math.min(sector - 3, 9 - sector, 1)));
  };
  return [channel(0), channel(8), channel(4), alpha];
}

export function paintedOver(top: Colour, ground: Colour): Colour {
  const mix = (channel: 0 | 1 | 2) => top[channel] * top[3] + ground[channel] * (1 - top[3]);
  return [mix(0), mix(1), mix(2), 1];
}

/** Closer than this in every channel, text cannot be made out. */
const FAINTEST = 16;

export function blendsIn(ink: Colour, ground: Colour): boolean {
  return ([0, 1, 2] as const).every((channel) => Math.abs(ink[channel] - ground[channel]) * ink[3] < FAINTEST);
}
