// A look at a message's headers that tells only whether they are ordinary. Envoy's own work pushes the module out of
// the CPU's caches between any two callbacks, so at rest a request costs by how much code it touches.

import { Bytes } from "../bytes/bytes";
import { Char } from "../bytes/text";

/** An ordinary request is kept whole until its answer comes. */
const MAX_BYTES: u32 = 4096;
/** ":status" with its NUL, and "tion/grp", as little-endian numbers. */
const STATUS_NAME: u64 = 0x007375746174733a;
const MIDDLE_OF_GRPC_TYPE: u64 = 0x7072672f6e6f6974;

/** Works on headers as the host hands them over: a count, two sizes for each line, then each name and value. */
export class Glance {
  /** For each length of a name, a bit for each first letter that makes the message worth reading. */
  private letters: StaticArray<u32> = new StaticArray<u32>(32);

  constructor(names: string[]) {
    for (let i = 0; i < names.length; i++) this.letters[names[i].length & 31] |= 1 << names[i].charCodeAt(0);
  }

  /** False if it may have one of the names, or be gRPC or a tunnel. */
  isOrdinary(pairs: Bytes): bool {
    const start = pairs.start;
    const size = <u32>pairs.length;
    if (size < 4 || size > MAX_BYTES || load<u32>(start) > (size - 4) / 8) return false;
    const firstText = start + 4 + load<u32>(start) * 8;
    let text = firstText;
    for (let sizes = start + 4; sizes < firstText; sizes += 8) {
      const nameSize = load<u32>(sizes);
      const valueSize = load<u32>(sizes, 4);
      if (<u64>text + nameSize + valueSize + 2 > <u64>start + size) return false;
      const first = <u32>load<u8>(text);
      const value = text + nameSize + 1;
      const mayBeConnect = first == Char.Colon && nameSize == 7 && valueSize == 7;
      const mayBeGrpc = nameSize == 12 && valueSize >= 16 && load<u64>(value, 7) == MIDDLE_OF_GRPC_TYPE;
      if (mayBeConnect || mayBeGrpc || (unchecked(this.letters[nameSize & 31]) >> first) & 1) return false;
      text = value + valueSize + 1;
    }
    return text != firstText;
  }

  /** Of an ordinary response: the status if it is 2xx or 3xx, which no config makes a failure. Else 0. */
  @inline
  goodStatus(pairs: Bytes): i32 {
    const text = pairs.start + 4 + load<u32>(pairs.start) * 8;
    if (load<u32>(pairs.start, 4) != 7 || load<u32>(pairs.start, 8) != 3) return 0;
    const hundreds = <i32>load<u8>(text, 8) - Char.Zero;
    if (load<u64>(text) != STATUS_NAME || (hundreds != 2 && hundreds != 3)) return 0;
    return hundreds * 100 + <i32>(load<u8>(text, 9) & 15) * 10 + (load<u8>(text, 10) & 15);
  }
}
