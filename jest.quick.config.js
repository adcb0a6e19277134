// `npm run test:quick`: the test files that take at most a few seconds each.
module.exports = {
  ...require('./jest.config'),
  testMatch: [
    '{checkpoint,corpora,evaluation,formats,io,metrics}/*',
    'data/!(diagnose-pairs|limits)',
    'text/!(tokenizers)',
    'tokenizers/sentencepiece/{checkpoint,encoding}',
    'engine/{decoding,stored-weights,transformer}',
    'experiment/config',
    'inference/{degeneration,pipeline,scheduler}',
    'model/directory',
    'report/page',
  ].map((pattern) => `<rootDir>/test/${pattern}.test.ts`),
};
