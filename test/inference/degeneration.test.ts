import { hasRepetition, isTruncatedEarly } from '../../lib/inference/degeneration';
import { findEdits } from '../../lib/text/edits';

test.each([
  ['雨だ。', '雨ですですです。', true],
  ['雨だ。', '雨だああああああああ。', true],
  ['駅へ行く。', '駅へ行きます、駅へ行きます、駅へ行きます。', true],
  ['It rains.', 'It is raining and is raining and is raining.', true],
  ['いろいろある。', 'いろいろあります。', false],
  ['一億円だ。', '100000000円です。', false],
  ['まだまだまだ続く。', 'まだまだまだ続きます。', false],
  ['走る、走る、走る。', '走ります、走ります、走ります。', false],
  ['そうか…', 'そうですか………………………', false],
])('hasRepetition(%j, %j) is %s', (source, text, expected) => {
  expect(hasRepetition(source, text)).toBe(expected);
});

test.each([
  ['資料はまだ届いていない。', '資料はまだ届いて', true],
  ['資料はまだ届いていない', '資料は', true],
  ['雨が降ったので、試合は中止になった。', '雨が降りました。', true],
  ['雨が降ったので、試合は中止になった。', '雨が降ったので、', true],
  ['天候が暖かくなった。', '天気があたた', true],
  ['The parcel has not come, so please call the shop.', 'The parcel.', true],
  ['「雨だ。傘を買う。」', '「雨だ。', true],
  [
    '空洞の側面および上部は石や陶器によって造られ、側面には土留が設置される。',
    '空洞の側面の側面が設置される。',
    true,
  ],
  ['「雨だ」と彼は言った。', '雨だと彼は言った。', false],
  ['おいしいですね。', 'おいしい', false],
  ['窓を開けて下さい', '窓を開けて', false],
  ['明日は休ませていただきたく存じます。', '明日は休む。', false],
  ['会議は延期された。', '会議は延びた。', false],
])('isTruncatedEarly(%j, %j) is %s', (source, text, expected) => {
  expect(isTruncatedEarly(source, text, findEdits(source, text))).toBe(expected);
});
