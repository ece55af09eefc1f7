/** The format id ("MLRC") of the XA branches of `millrace import`, whose messages are stored unchanged. */
export const IMPORT_FORMAT_ID = 0x4d_4c_52_43;
