import { deeplTranslator } from '../../augment/round-trip/deepl-translator';
import { localTranslator } from '../../augment/round-trip/local-translator';
import type { Translator } from '../../augment/round-trip/translator';
import { type Pair, reversePair } from '../../data/pair';
import { Rewriter } from '../../inference/rewriter';
import { train, type TrainOptions } from '../../training/train';
import type { CorpusSplits } from './corpus-splits';
import { ArtifactPendingError, createIfMissing } from '../artifact-cache';
import { resolveModelName, getRunOptions, type ExperimentContext } from '../runner/context';

/** Trains and loads an experiment's translators on first use. */
export class TranslatorProvider {
  private translator: Translator | undefined;
  private isFrozen = false;
  private readonly models: Rewriter[] = [];

  constructor(
    private readonly context: ExperimentContext,
    private readonly splits: CorpusSplits,
  ) {}

  /** @throws {@link ArtifactPendingError} if another run is training a translation model. */
  async getTranslator(): Promise<Translator> {
    const translator = (this.translator ??= await this.createTranslator());
    if (!this.isFrozen) return translator;
    return Object.assign(() => Promise.reject(new ArtifactPendingError()), { id: translator.id });
  }

  /** Disables training and translation. A later cache miss throws {@link ArtifactPendingError}. */
  freeze(): void {
    this.isFrozen = true;
  }

  async dispose(): Promise<void> {
    await Promise.all(this.models.map((model) => model.dispose()));
  }

  private async createTranslator(): Promise<Translator> {
    const { context, models } = this;
    const translatorConfig = context.config.translators!;
    if (translatorConfig === 'deepl') return deeplTranslator();
    const modelNames =
      'rows' in translatorConfig
        ? await this.trainBothDirections(translatorConfig)
        : [translatorConfig.toEnglish, translatorConfig.toJapanese].map((name) =>
            resolveModelName(name, context),
          );
    for (const name of modelNames)
      models.push(await Rewriter.load(name, { ...context.deviceOptions, ...context.callOptions }));
    const translator = await localTranslator({ toEnglish: models[0]!, toJapanese: models[1] });
    // Another implementation may decode the same weights differently.
    return Object.assign(translator, { id: `${context.cache.implementation} ${translator.id}` });
  }

  /** Returns the directories of the ja-en model and the en-ja model, in that order. */
  private async trainBothDirections(
    translatorConfig: Omit<TrainOptions, 'pairs'> & { rows: number },
  ): Promise<string[]> {
    // eslint-disable-next-line @typescript-eslint/no-unused-vars -- destructured to omit it
    const { rows, ...options } = translatorConfig;
    const { cache, reportTask } = this.context;
    const toEnglishPairs = this.splits.translatorPairs.flatMap(({ source, english }): Pair[] =>
      english ? [{ source, target: english }] : [],
    );
    const modelDirectories: string[] = [];
    let pendingError: ArtifactPendingError | undefined;
    for (const [direction, pairs] of Object.entries({
      'ja-en': toEnglishPairs,
      'en-ja': toEnglishPairs.map(reversePair),
    })) {
      const outputDirectory = cache.getStagePath(direction, { options, pairs });
      modelDirectories.push(outputDirectory);
      await createIfMissing(outputDirectory, async () => {
        if (this.isFrozen) throw new ArtifactPendingError();
        reportTask(`the ${direction} translator`);
        await (
          await train({ ...options, ...getRunOptions(this.context), pairs, out: outputDirectory })
        ).dispose();
      }).catch((error: unknown) => {
        // While another run trains one direction, this run can train the other.
        if (!(error instanceof ArtifactPendingError)) throw error;
        pendingError = error;
      });
    }
    if (pendingError) throw pendingError;
    return modelDirectories;
  }
}
