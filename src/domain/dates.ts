import * as z from 'zod';

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const WEEKDAY = String.raw`(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?`;
const MONTH = String.raw`(?<month>${MONTHS.join('|')})[a-z]*`;
const TIME = String.raw`(?<time>\d\d:\d\d(?::\d\d(?:\.\d+)?)?)`;
const ZONE = String.raw` ?(?:z|utc|gmt)?(?:(?<hours>[+-]\d\d):?(?<minutes>\d\d)?)?`;

/** The API's and the webhooks' form, git's own, and that of mail. 01/02/2027 could mean two days, so it is none. */
const FORMS = [
  String.raw`(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)(?:[t ]${TIME}${ZONE})?`,
  String.raw`${WEEKDAY}${MONTH} (?<day>\d\d?),?(?: ${TIME})? (?<year>\d{4})${ZONE}`,
  String.raw`${WEEKDAY}(?<day>\d\d?) ${MONTH} (?<year>\d{4})(?: ${TIME}${ZONE})?`,
];

const HOUR_MS = 3_600_000;
const HOURS = { h: 1, d: 24, w: 7 * 24 };
const DAYS_BACK = ['today', 'yesterday'];

/**
 * A model often does not know today's date, so it says `yesterday`, `24h` or `2 weeks ago`.
 * They count from the start of this hour, so that a list's pages agree.
 */
export function timeAgo(typed: string): string | undefined {
  const text = typed.toLowerCase();
  const before = (hours: number): string =>
    new Date((Math.floor(Date.now() / HOUR_MS) - hours) * HOUR_MS).toISOString();
  if (DAYS_BACK.includes(text)) return before(24 * DAYS_BACK.indexOf(text)).slice(0, 10);
  const [, count, unit] = /^(\d{1,4}) ?(h|hours?|d|days?|w|weeks?)(?: ago)?$/.exec(text) ?? [];
  return unit && before(Number(count) * HOURS[unit[0] as keyof typeof HOURS]);
}

/** A day as `2027-01-31`, or a moment with its zone. One without a zone is in UTC, wherever this server runs. */
export function isoDate(typed: string): string | undefined {
  const [, seconds] = /^@?(\d{10})(?: [+-]\d{4})?$/.exec(typed) ?? [];
  if (seconds) return new Date(Number(seconds) * 1000).toISOString();
  const text = typed.toLowerCase().replace(/\s+/g, ' ');

  const parts = FORMS.map((form) => new RegExp(`^${form}$`).exec(text)?.groups).find(Boolean);
  if (!parts) return undefined;
  const { year, month = '', day = '', time, hours, minutes = '00' } = parts;
  const number = String(MONTHS.indexOf(month) + 1 || month);
  const date = `${year}-${number.padStart(2, '0')}-${day.padStart(2, '0')}`;
  const iso = time ? `${date}T${time.padEnd(8, ':00')}${hours ? `${hours}:${minutes}` : 'Z'}` : date;
  return z.iso.date().safeParse(date).success && !Number.isNaN(Date.parse(iso)) ? iso : undefined;
}
