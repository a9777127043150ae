// The pattern that stands for each of JSON Schema's string formats.
const LEAP_YEAR = String.raw`(\d\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)`;
const DAY = String.raw`(0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31`;
const DATE = String.raw`([1-9]\d{3}-(${DAY})|${LEAP_YEAR}-02-29)`;
const HOUR = String.raw`([01]\d|2[0-3]):[0-5]\d`;
const TIME = String.raw`${HOUR}:[0-5]\d(\.\d{1,9})?(Z|[+-]${HOUR})`;
const LABEL = "[a-zA-Z0-9]{1,30}(-[a-zA-Z0-9]{1,15}){0,2}";
const HOST = String.raw`(${LABEL}\.){1,3}[a-zA-Z]{2,24}`;
const BYTE = String.raw`(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)`;
const HEX = "[0-9a-fA-F]";
const CLOCK_DURATION = String.raw`T(\d{1,4}H(\d{1,4}M(\d{1,4}S)?)?|\d{1,4}M(\d{1,4}S)?|\d{1,4}S)`;
const URL_CHARACTER = String.raw`([\w.~!$&()*+,;=:@/?-]|%${HEX}{2})`;

/** Each matches only valid values, though not every valid one. */
export const FORMATS = new Map(
  Object.entries({
    date: DATE,
    time: TIME,
    "date-time": `${DATE}T${TIME}`,
    duration: String.raw`P(\d{1,4}W|(\d{1,4}Y(\d{1,4}M(\d{1,4}D)?)?|\d{1,4}M(\d{1,4}D)?|\d{1,4}D)(${CLOCK_DURATION})?|${CLOCK_DURATION})`,
    email: String.raw`[\w+-]{1,30}(\.[\w+-]{1,15}){0,2}@${HOST}`,
    hostname: HOST,
    ipv4: String.raw`(${BYTE}\.){3}${BYTE}`,
    ipv6: `(${HEX}{1,4}:){7}${HEX}{1,4}|((${HEX}{1,4}:){1,4}|:):(${HEX}{1,4}(:${HEX}{1,4}){0,2})?`,
    uri: String.raw`[a-z]{2,12}://(${HOST}|localhost)(:[1-9]\d{1,3})?([/?]${URL_CHARACTER}*)?(#${URL_CHARACTER}*)?`,
    uuid: `${HEX}{8}-${HEX}{4}-[1-8]${HEX}{3}-[89abAB]${HEX}{3}-${HEX}{12}`,
  }).map(([name, source]) => [name, `^(${source})$`]),
);
