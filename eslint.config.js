const js = require('@eslint/js');
const { defineConfig } = require('eslint/config');
const typescript = require('typescript-eslint');

// A directory of lib/ imports only from the directories listed after it.
const LAYERS = [
  'cli',
  'experiment',
  'report',
  'training',
  'distributed',
  'augment',
  'evaluation',
  'inference',
  'model',
  'plot',
  'corpora',
  'huggingface',
  'data',
  'metrics',
  'tokenizers',
  'text',
  'setup',
  'native',
  'io',
  'core',
];

const oneWayImports = LAYERS.slice(1).map((layer, index) => ({
  files: [`lib/${layer}/**/*.ts`],
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: [
          {
            regex: `^(\\.\\./)+((${LAYERS.slice(0, index + 1).join('|')}|bench)/|index$|lazy-exports$)`,
            message: 'A layer imports only from those below it.',
          },
        ],
      },
    ],
  },
}));

module.exports = defineConfig(
  { ignores: ['dist', 'addons', 'build', '**/*.js'] },
  {
    files: ['**/*.ts'],
    extends: [js.configs.recommended, typescript.configs.recommended],
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreUsingDeclarations: true }] },
  },
  {
    files: ['{lib,bench,sample,examples}/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    },
  },
  oneWayImports,
);
