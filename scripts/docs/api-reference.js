// Renders the exports of lib/index.ts as Markdown, with TypeDoc.
'use strict';
const fs = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { Application, Converter, ReflectionKind } = require('typedoc');
const { SymbolFlags } = require('typescript');

/**
 * Documents each `const name: typeof original` export as the function `original`, which has the
 * parameters and the TSDoc comment. The lazily loaded exports have that form.
 */
function resolveWrappedFunctions(converter) {
  converter.on(Converter.EVENT_CREATE_DECLARATION, (context, reflection) => {
    if (!reflection.kindOf(ReflectionKind.Variable)) return;
    const variable = context.getSymbolFromReflection(reflection);
    const original = context.checker.getTypeOfSymbol(variable).symbol;
    if (!(original?.flags & SymbolFlags.Function)) return;
    converter.deferConversion(() => {
      context.project.removeReflection(reflection);
      converter.convertSymbol(context, original);
    });
  });
}

async function renderApiReference() {
  using output = fs.mkdtempDisposableSync(join(tmpdir(), 'buntai-typedoc-'));
  const application = await Application.bootstrapWithPlugins({
    options: join(__dirname, 'typedoc.json'),
    out: output.path,
  });
  resolveWrappedFunctions(application.converter);
  const project = await application.convert();
  if (project) await application.generateOutputs(project);
  if (!project || application.logger.hasErrors()) throw new Error('TypeDoc reported errors.');
  return fs.readFileSync(join(output.path, 'README.md'), 'utf8');
}

module.exports = { renderApiReference };
