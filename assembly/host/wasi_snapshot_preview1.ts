// AssemblyScript names an import's module after the file that declares it.
export declare function clock_time_get(clock: u32, precision: u64, nanoseconds: usize): u32;
export declare function random_get(buffer: usize, length: usize): u32;
