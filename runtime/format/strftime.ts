// `datetime.strftime` of a naive local time, as glibc runs it in the C locale.
import { spend, spendText } from "../limits.ts";
import { replaceEach } from "../values/text.ts";

const DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS = [
  "January",
  "February",
  "March",
  "April",
  "May",
  "June",
  "July",
  "August",
  "September",
  "October",
  "November",
  "December",
];
const COMPOSITES: Record<string, string> = {
  c: "%a %b %e %H:%M:%S %Y",
  D: "%m/%d/%y",
  x: "%m/%d/%y",
  F: "%Y-%m-%d",
  T: "%H:%M:%S",
  X: "%H:%M:%S",
  R: "%H:%M",
  r: "%I:%M:%S %p",
};
const MODIFIED: Record<string, string> = { E: "cCnpPrRstTuxXyYzZ%", O: "bBCdegGhHIjklmMnpPrRsStTuUVwWyzZ%" };
const DAY = 864e5;

function dayOfYear(year: number, utcDay: number): number {
  return (utcDay - Date.UTC(year, 0, 1)) / DAY;
}

/** Text, or a number with its width and padding. */
type Field = string | [value: number, width: number, padding?: string];

/** The fields that take a day's place in its year. */
function calendarField(code: string, now: Date): Field {
  const [year, weekday] = [now.getFullYear(), now.getDay()];
  const today = Date.UTC(year, now.getMonth(), now.getDate());
  const yearDay = dayOfYear(year, today);
  const sinceMonday = (weekday + 6) % 7;
  // An ISO week belongs to the year of its Thursday.
  const thursday = today + (3 - sinceMonday) * DAY;
  const isoYear = new Date(thursday).getUTCFullYear();
  switch (code) {
    case "g":
      return [isoYear % 100, 2];
    case "G":
      return [isoYear, 1];
    case "j":
      return [yearDay + 1, 3];
    case "V":
      return [Math.floor(dayOfYear(isoYear, thursday) / 7) + 1, 2];
    default:
      return [Math.floor((yearDay + 7 - (code === "U" ? weekday : sinceMonday)) / 7), 2];
  }
}

function fieldOf(code: string, now: Date): Field | undefined {
  const [year, month, weekday, hour] = [now.getFullYear(), now.getMonth(), now.getDay(), now.getHours()];
  switch (code) {
    case "a":
      return DAYS[weekday].slice(0, 3);
    case "A":
      return DAYS[weekday];
    case "b":
    case "h":
      return MONTHS[month].slice(0, 3);
    case "B":
      return MONTHS[month];
    case "C":
      return [Math.floor(year / 100), 2];
    case "d":
      return [now.getDate(), 2];
    case "e":
      return [now.getDate(), 2, " "];
    case "g":
    case "G":
    case "j":
    case "U":
    case "V":
    case "W":
      return calendarField(code, now);
    case "H":
      return [hour, 2];
    case "I":
      return [hour % 12 || 12, 2];
    case "k":
      return [hour, 2, " "];
    case "l":
      return [hour % 12 || 12, 2, " "];
    case "m":
      return [month + 1, 2];
    case "M":
      return [now.getMinutes(), 2];
    case "p":
      return hour < 12 ? "AM" : "PM";
    case "P":
      return hour < 12 ? "am" : "pm";
    case "s":
      return [Math.floor(now.getTime() / 1000), 1, " "];
    case "S":
      return [now.getSeconds(), 2];
    case "u":
      return [weekday || 7, 1];
    case "w":
      return [weekday, 1];
    case "y":
      return [year % 100, 2];
    case "Y":
      return [year, 1];
    default:
      return COMPOSITES[code] ? strftime(COMPOSITES[code], now) : { n: "\n", t: "\t", "%": "%", Z: "" }[code];
  }
}

/** Python fills in %f itself, reading two characters at a time, before the C library sees the format. */
function withMicroseconds(format: string, now: Date): string {
  if (!format.includes("%f")) return format;
  const microseconds = String(now.getMilliseconds() * 1000).padStart(6, "0");
  return replaceEach(format, /%./gs, (pair) => (pair === "%f" ? microseconds : pair));
}

export function strftime(format: string, now: Date): string {
  return replaceEach(
    withMicroseconds(format.includes("\0") ? format.slice(0, format.indexOf("\0")) : format, now),
    /%([-_0^#]*)(\d*)([EO]?)(.?)/gsu,
    (whole, flags: string, given, modifier, code) => {
      const width = Number(given);
      spend(128);
      spendText(width);
      if (code === "z") return "";
      const field = (modifier && !MODIFIED[modifier].includes(code) ? undefined : fieldOf(code, now)) ?? whole;
      const padFlag = flags ? flags.replace(/[#^]/g, "").at(-1) : undefined;
      if (typeof field !== "string") {
        const padding = padFlag ? (padFlag === "0" ? "0" : " ") : (field[2] ?? "0");
        return String(field[0]).padStart(Math.max(width, padFlag === "-" ? 0 : field[1]), padding);
      }
      const swapped = flags.includes("#");
      let text = field;
      if (code === "P" || (swapped && code === "p")) text = field.toLowerCase();
      else if (flags.includes("^") || (swapped && /[aAbBh]/.test(code))) text = field.toUpperCase();
      return text.padStart(width, padFlag === "0" ? "0" : " ");
    },
  );
}
