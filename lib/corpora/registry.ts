/** The names of the downloadable corpora. */
export const CORPUS_NAMES = ['snow-t15', 'snow-t23'] as const;

/** One of {@link CORPUS_NAMES}. */
export type CorpusName = (typeof CORPUS_NAMES)[number];

/** The released workbook of a corpus. */
export interface Release {
  readonly file: string;
  readonly bytes: number;
  readonly sha256: string;
  readonly credit: string;
}

/** The URL under which the authors publish the workbooks. */
export const RELEASE_BASE_URL = 'https://filedn.com/lit4DCIlHwxfS1gj9zcYuDJ/SNOW';

const LABORATORY = 'Natural Language Processing Laboratory, Nagaoka University of Technology';
const LICENSE = 'Licence: CC BY 4.0, https://creativecommons.org/licenses/by/4.0/';

/**
 * The base URL, sizes and checksums are those that Hugging Face's `datasets` records in
 * datasets/snow_simplified_japanese_corpus/dataset_infos.json.
 */
export const RELEASES: Readonly<Record<CorpusName, Release>> = {
  'snow-t15': {
    file: 'T15-2020.1.7.xlsx',
    bytes: 3_634_132,
    sha256: '46f6e788e744876b08ca432c585e2942ac6a8a35c8c9ab6687ed7e371a0bc0ac',
    credit:
      'SNOW T15 (やさしい日本語コーパス), by Takumi Maruyama, Kazuhide Yamamoto and colleagues, ' +
      `${LABORATORY}: https://www.jnlp.org/GengoHouse/snow/t15. Cite "Simplified Corpus with ` +
      `Core Vocabulary", LREC 2018. ${LICENSE}`,
  },
  'snow-t23': {
    file: 'T23-2020.1.7.xlsx',
    bytes: 3_641_507,
    sha256: '71a8923f024c26c28543663b46aab4e9b6af7c2e8f99a8644190942d8f63c7ca',
    credit:
      'SNOW T23 (やさしい日本語拡張コーパス), by Akihiro Katsuta and Kazuhide Yamamoto with crowd ' +
      `workers, ${LABORATORY}: https://www.jnlp.org/GengoHouse/snow/t23. Cite "Crowdsourced ` +
      `Corpus of Sentence Simplification with Core Vocabulary", LREC 2018. ${LICENSE}`,
  },
};
