import { Bytes } from "./bytes";

const NOTHING = new ArrayBuffer(0);

/** Holds the start of some bytes from one callback to another, in room that is used again. */
export class KeptBytes {
  private room: ArrayBuffer = NOTHING;
  private length: i32 = 0;

  keep(bytes: Bytes, maxLength: i32): void {
    if (bytes.length > maxLength) bytes = bytes.slice(0, maxLength);
    this.room = bytes.keepIn(this.room);
    this.length = bytes.length;
  }

  get bytes(): Bytes {
    return Bytes.view(changetype<usize>(this.room), this.length);
  }
}
