import { mersenneFromState } from 'pure-rand/generator/mersenne';

const STATE_WORD_COUNT = 624;

/** A copy of `items` in the order of Python's `random.Random(seed).shuffle`, for a 32-bit seed. */
export function shuffleLikePython<T>(items: readonly T[], seed: number): T[] {
  const generator = mersenneFromState([0, ...initializeState(seed)]);
  // pure-rand twists each word after it is read, and Python twists them all before the first.
  for (let word = 0; word < STATE_WORD_COUNT; word++) generator.next();
  const result = [...items];
  for (let index = result.length - 1; index > 0; index--) {
    let swapIndex: number;
    do swapIndex = generator.next() >>> Math.clz32(index + 1);
    while (swapIndex > index);
    [result[index], result[swapIndex]] = [result[swapIndex]!, result[index]!];
  }
  return result;
}

/** MT19937's `init_by_array` with a one-word key. pure-rand implements only `init_genrand`. */
function initializeState(seed: number): Int32Array {
  const state = new Int32Array(STATE_WORD_COUNT).fill(19_650_218);
  const mixPreviousWord = (index: number, factor: number): number =>
    Math.imul(state[index - 1]! ^ (state[index - 1]! >>> 30), factor);
  for (let index = 1; index < STATE_WORD_COUNT; index++)
    state[index] = mixPreviousWord(index, 1_812_433_253) + index;
  for (let step = 0; step < 2 * STATE_WORD_COUNT - 1; step++) {
    const index = 1 + (step % (STATE_WORD_COUNT - 1));
    const [factor, addend] = step < STATE_WORD_COUNT ? [1_664_525, seed] : [1_566_083_941, -index];
    state[index] = (state[index]! ^ mixPreviousWord(index, factor)) + addend;
    if (index === STATE_WORD_COUNT - 1) state[0] = state[index]!;
  }
  state[0] = 1 << 31;
  return state;
}
