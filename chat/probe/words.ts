// The texts that probes are made of. No template holds them, and none changes them by trimming or escaping.
export const QUESTION = "zqquestion";
export const FOLLOW_UP = "zqfollowup";
export const ANSWER = "zqanswer";
export const PREAMBLE = "zqremark";
export const THOUGHT = "zqthought";
export const RESULT = "zqresult";
export const SAMPLE = "zqsample";
export const MADE_UP_ROLE = "zqrole";
export const NAMES = ["zqfirst", "zqsecond"];
/** Nine letters and digits, which the strictest templates ask for. */
export const IDS = ["zqidalpha", "zqidomega"];
/** In order, for templates that sort them. */
export const KEYS = ["zqkeya", "zqkeyb"];
export const VALUES = ["zqvaluea", "zqvalueb"];
