// The API's messages end in advice for programs, such as "or set stray to skip". The page shows the
// rest, and offers that advice as controls.

const QUOTED = /(?<![\p{L}\p{N}])'(.*?)'(?![\p{L}\p{N}])/gsu;
const HIDDEN = /\0(\d+)\0/g;
const NAMES_AN_OPTION = new RegExp(
  [
    /\b(na_values|date_format|day_first|max_levels|std_errors|target_transform|interval_method|order_by)\b/,
    /\b(max_iterations|learning_rate|positive_label|biased_total|SLOPEWISE_MAX_\w+)\b/,
    /\b(loss|terms|penalty|estimate|extrapolate|like): /,
    /\bset (stray|unknown|decimal|missing|standardize)\b/,
    /\bin (categorical|features|exclude|shrink|target|against)\b/,
    /\bthe option\b|\b(named|plain|trend) terms?\b|\bwith folds\b|\b(GET|PUT|POST) |\/models/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
);
/** The first part of such a sentence says nothing without the rest. */
const LEADS_TO_ADVICE = /^(To|If|For|With|Beside|Please)\b/;
const REWORDINGS = [
  [/^This version was stored but not made live, as/, "It was held back, as"],
  [/\bpromote is (false|true)/, "that was asked for"],
  [
    /lacks the live version's (.*?), which like would keep,/,
    "lacks some of the live version's settings,",
  ],
  [/\bthe gate\b/, "the checks"],
  [/, with SHA-256 \w+/, ""],
  [/; to train on more, upload a file to \S+/, "."],
  [/^The solver \w+ cannot fit .*/, "That solver cannot fit this kind of model."],
  [/^date_format/, "The date pattern"],
  [/ must be a strptime pattern for a date, such as \S+/, " must be like DD/MM/YYYY,"],
  [/^The logistic loss needs a target with/, "A yes-or-no target needs"],
  [/, or another loss\./, ", or change what it predicts."],
  [/^x(?:\[0\])?\[(\0\d+\0)\]/, "$1"],
  [/^([xy])\[(\d+)\]/, (_, list, index) => `Value ${Number(index) + 1} of ${list}`],
];

/** Its `text` for people, its `advice` for programs, and the users' own words that are `quoted` in it. */
export function understand(message) {
  const quoted = [];
  // Those are hidden meanwhile, since a column may be named like an option.
  let hidden = message.replace(QUOTED, (_, text) => `\0${quoted.push(text) - 1}\0`);
  for (const [pattern, words] of REWORDINGS) hidden = hidden.replace(pattern, words);
  const kept = [];
  const advice = [];
  for (const sentence of hidden.split(/(?<=[.?]) (?=[A-Z\0])/)) {
    const clauses = sentence.split(/(?=[,;] )/);
    const first = clauses.findIndex((clause) => NAMES_AN_OPTION.test(clause));
    if (first >= 0) advice.push(sentence);
    if (first < 0) kept.push(sentence);
    else if (first > 0 && !LEADS_TO_ADVICE.test(sentence))
      kept.push(`${clauses.slice(0, first).join("")}.`);
  }
  const text = kept.join(" ").replace(HIDDEN, (_, index) => `'${quoted[index]}'`);
  return {
    text: text || "That cannot be done with these settings.",
    advice: advice.join(" "),
    quoted,
  };
}

export const plain = (message) => understand(message).text;
