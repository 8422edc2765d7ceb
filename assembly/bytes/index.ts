export * from "./arena";
export * from "./bytes";
export * from "./rows";
export * from "./text";
