declare module 'node-gyp-build' {
  /** Loads the addon that was built, or prebuilt, under `directory`. */
  function load(directory: string): unknown;
  namespace load {
    /** Returns the path of that addon. Throws if it does not exist. */
    function resolve(directory: string): string;
  }
  export = load;
}
