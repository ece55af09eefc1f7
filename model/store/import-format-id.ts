/** The format id of the XA branches in which `millrace import` moves messages: "MLRC". What they send is stored as it is. */
export const IMPORT_FORMAT_ID = 0x4d_4c_52_43;
