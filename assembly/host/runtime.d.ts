// Built into AssemblyScript, but missing from the declarations that it gives to TypeScript.
declare function __new(size: usize, id: u32): usize;
declare function __collect(): void;
