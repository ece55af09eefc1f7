const EXCEPTIONS = {
  illegal: { status: 400, type: 'java.lang.IllegalArgumentException' },
  forbidden: { status: 403, type: 'java.lang.SecurityException' },
  noBean: { status: 404, type: 'javax.management.InstanceNotFoundException' },
  noAttribute: { status: 404, type: 'javax.management.AttributeNotFoundException' },
  unavailable: { status: 503, type: 'java.lang.IllegalStateException' },
} as const;

/** A refusal in Jolokia's terms, which name the exception that Java would have thrown. */
export class JavaError extends Error {
  constructor(
    private readonly kind: keyof typeof EXCEPTIONS,
    message: string,
  ) {
    super(message);
  }

  get answer(): object {
    const { status, type } = EXCEPTIONS[this.kind];
    return { error_type: type, error: `${type} : ${this.message}`, status };
  }
}
