/** The state folder. The installer writes this file anew, with the folder that the hooks are pinned to. */
export const STATE: string = "";
