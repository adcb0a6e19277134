import { forEachYielding } from '../../../core/iteration';
import { createCorruptModelError, createUnsupportedFormatError } from '../model-files';

/** Handlers for the opcodes that refer to Python objects. They return data and execute no code. */
export interface PickleHandlers {
  /** Returns a placeholder for an allowed name such as `collections.OrderedDict`, or throws. */
  findClass(name: string): unknown;
  /** Returns the result of `REDUCE` or `NEWOBJ`. `callee` is a result of `findClass`. */
  reduce(callee: unknown, args: readonly unknown[]): unknown;
  /** Returns the object that a persistent id refers to, which is stored outside the pickle. */
  persistentLoad(id: unknown): unknown;
}

/** The protocol 2 opcodes that occur in a saved state dict, named as in `pickletools`. */
const OPCODE = {
  MARK: 0x28,
  EMPTY_TUPLE: 0x29,
  STOP: 0x2e,
  BINFLOAT: 0x47,
  BININT: 0x4a,
  BININT1: 0x4b,
  BININT2: 0x4d,
  NONE: 0x4e,
  BINPERSID: 0x51,
  REDUCE: 0x52,
  SHORT_BINSTRING: 0x55,
  BINUNICODE: 0x58,
  EMPTY_LIST: 0x5d,
  APPEND: 0x61,
  BUILD: 0x62,
  GLOBAL: 0x63,
  APPENDS: 0x65,
  BINGET: 0x68,
  LONG_BINGET: 0x6a,
  BINPUT: 0x71,
  LONG_BINPUT: 0x72,
  SETITEM: 0x73,
  TUPLE: 0x74,
  SETITEMS: 0x75,
  EMPTY_DICT: 0x7d,
  PROTO: 0x80,
  NEWOBJ: 0x81,
  TUPLE1: 0x85,
  TUPLE2: 0x86,
  TUPLE3: 0x87,
  NEWTRUE: 0x88,
  NEWFALSE: 0x89,
  LONG1: 0x8a,
  EMPTY_SET: 0x8f,
} as const;

const PROTOCOL = 2;
// A tensor takes about 50 opcodes, and Python fills lists and dicts 1,000 items at a time.
const MAX_OPCODES = 2 ** 18;
const MAX_STACK_SIZE = 2 ** 14;

/**
 * Reads consecutive Python pickles as data. Dicts become `Map`s, tuples and lists arrays, and
 * integers beyond 53 bits `bigint`s.
 */
export class PickleReader {
  /** Bytes read so far. */
  position = 0;
  private stack: unknown[] = [];
  private marks: number[] = [];
  private memo = new Map<number, unknown>();

  constructor(
    private readonly path: string,
    private readonly bytes: Buffer,
    private readonly handlers: PickleHandlers,
  ) {}

  /** @throws {@link BuntaiError} `CORRUPT_MODEL`, `UNSUPPORTED_FORMAT` or `ABORTED`. */
  async readPickle(signal?: AbortSignal): Promise<unknown> {
    [this.stack, this.marks, this.memo] = [[], [], new Map<number, unknown>()];
    await forEachYielding(this.readOpcodes(), (opcode) => this.executeOpcode(opcode), signal);
    return this.pop(1)[0];
  }

  private *readOpcodes(): Generator<number> {
    for (let count = 0; count < MAX_OPCODES && this.stack.length < MAX_STACK_SIZE; count++) {
      const opcode = this.readUnsigned(1);
      if (opcode === OPCODE.STOP) return;
      yield opcode;
    }
    throw createCorruptModelError(
      this.path,
      `the pickle exceeds the limit of ${MAX_OPCODES} opcodes or ${MAX_STACK_SIZE} stack items`,
    );
  }

  private executeOpcode(opcode: number): unknown {
    const { stack, handlers } = this;
    switch (opcode) {
      case OPCODE.PROTO:
        return this.checkProtocol(this.readUnsigned(1));
      case OPCODE.MARK:
        return this.marks.push(stack.length);
      case OPCODE.BINPUT:
      case OPCODE.LONG_BINPUT:
        return this.memo.set(this.readUnsigned(opcode === OPCODE.BINPUT ? 1 : 4), stack.at(-1));
      case OPCODE.APPEND:
      case OPCODE.APPENDS:
        return this.appendItems(opcode === OPCODE.APPEND ? this.pop(1) : this.popToMark());
      case OPCODE.SETITEM:
      case OPCODE.SETITEMS:
        return this.setItems(opcode === OPCODE.SETITEM ? this.pop(2) : this.popToMark());
      // The only state of a state dict is `_metadata` (module versions), which is discarded.
      case OPCODE.BUILD:
        return this.pop(1);
      case OPCODE.GLOBAL:
        return stack.push(handlers.findClass(`${this.readLine()}.${this.readLine()}`));
      case OPCODE.BINPERSID:
        return stack.push(handlers.persistentLoad(this.pop(1)[0]));
      case OPCODE.REDUCE:
      case OPCODE.NEWOBJ: {
        const [callee, args] = this.pop(2);
        return stack.push(
          handlers.reduce(callee, Array.isArray(args) ? args : this.throwCorrupt()),
        );
      }
      default:
        return stack.push(this.readValue(opcode));
    }
  }

  private readValue(opcode: number): unknown {
    switch (opcode) {
      case OPCODE.NONE:
        return null;
      case OPCODE.NEWTRUE:
      case OPCODE.NEWFALSE:
        return opcode === OPCODE.NEWTRUE;
      case OPCODE.BININT:
        return this.readBytes(4).readInt32LE();
      case OPCODE.BININT1:
        return this.readUnsigned(1);
      case OPCODE.BININT2:
        return this.readUnsigned(2);
      case OPCODE.LONG1:
        return decodeSignedInteger(this.readBytes(this.readUnsigned(1)));
      case OPCODE.BINFLOAT:
        return this.readBytes(8).readDoubleBE();
      case OPCODE.BINUNICODE:
        return this.readBytes(this.readUnsigned(4)).toString();
      case OPCODE.SHORT_BINSTRING:
        return this.readBytes(this.readUnsigned(1)).toString();
      case OPCODE.EMPTY_TUPLE:
      case OPCODE.EMPTY_LIST:
      case OPCODE.EMPTY_SET:
        return [];
      case OPCODE.EMPTY_DICT:
        return new Map();
      case OPCODE.TUPLE:
        return this.popToMark();
      case OPCODE.TUPLE1:
      case OPCODE.TUPLE2:
      case OPCODE.TUPLE3:
        return this.pop(opcode - OPCODE.TUPLE1 + 1);
      case OPCODE.BINGET:
      case OPCODE.LONG_BINGET: {
        const key = this.readUnsigned(opcode === OPCODE.BINGET ? 1 : 4);
        return this.memo.has(key) ? this.memo.get(key) : this.throwCorrupt();
      }
      default:
        return this.throwCorrupt();
    }
  }

  private checkProtocol(protocol: number): void {
    if (protocol === PROTOCOL) return;
    throw createUnsupportedFormatError(
      this.path,
      `the pickle uses protocol ${protocol}, but buntai supports only PyTorch's default, ${PROTOCOL}. ` +
        'Save the model as safetensors',
    );
  }

  private appendItems(items: readonly unknown[]): void {
    const list = this.stack.at(-1);
    if (!Array.isArray(list)) this.throwCorrupt();
    for (const item of items) list.push(item);
  }

  private setItems(items: readonly unknown[]): void {
    const dict = this.stack.at(-1);
    if (!(dict instanceof Map) || items.length % 2 !== 0) this.throwCorrupt();
    for (let index = 0; index < items.length; index += 2) dict.set(items[index], items[index + 1]);
  }

  private pop(count: number): unknown[] {
    const start = this.stack.length - count;
    return start >= (this.marks.at(-1) ?? 0) ? this.stack.splice(start) : this.throwCorrupt();
  }

  private popToMark(): unknown[] {
    return this.stack.splice(this.marks.pop() ?? this.throwCorrupt());
  }

  private readBytes(length: number): Buffer {
    if (this.position + length > this.bytes.length) {
      throw createCorruptModelError(
        this.path,
        'the file is truncated or corrupt: the pickle has no STOP opcode',
      );
    }
    return this.bytes.subarray(this.position, (this.position += length));
  }

  private readUnsigned(length: number): number {
    return this.readBytes(length).readUIntLE(0, length);
  }

  private readLine(): string {
    const end = this.bytes.indexOf('\n', this.position);
    const line = this.readBytes(end < 0 ? Infinity : end + 1 - this.position);
    return line.subarray(0, -1).toString();
  }

  private throwCorrupt(): never {
    throw createCorruptModelError(this.path, `the pickle is corrupt at byte ${this.position}`);
  }
}

function decodeSignedInteger(littleEndian: Buffer): number | bigint {
  const unsignedValue = BigInt(`0x0${Buffer.from(littleEndian).reverse().toString('hex')}`);
  const value = BigInt.asIntN(littleEndian.length * 8, unsignedValue);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}
