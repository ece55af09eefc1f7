declare module 'unix-crypt-td-js' {
  /** The DES-based crypt(3). The result begins with the two characters of the salt. */
  export default function crypt(password: string, salt: string): string;
}
