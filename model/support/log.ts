export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];

export type LogFields = Readonly<Record<string, string | number | boolean>>;

/** Clients' text goes into `fields`, or into `text` through `quote`. */
export type Log = (level: LogLevel, text: string, fields?: LogFields) => void;
