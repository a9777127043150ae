// What requests hold, as transformers and the usual APIs define them, and what templates commonly add.
const list = (words: string): string[] => words.trim().split(/\s+/);

export const KNOWN_WORDS = {
  role: list(
    "system developer user assistant tool function ipython observation model human tool_response tool_results",
  ),
  variable: list(`messages tools documents add_generation_prompt continue_final_message enable_thinking thinking
    reasoning_effort response_format tool_choice date_string system_message functions custom_tools builtin_tools loop
    bos_token eos_token unk_token pad_token sep_token cls_token mask_token eot_token boi_token eoi_token`),
  key: list(`role content name type text tool_calls tool_call_id function arguments parameters properties required
    description items enum default title image image_url audio video reasoning_content reasoning thinking tools
    functions function_call tool_responses index index0 revindex revindex0 first last length previtem nextitem`),
  value: list("text image image_url audio video function thinking string object array integer number boolean"),
};

export const LOOP_KEYS = list(
  "index index0 revindex revindex0 first last length depth depth0 previtem nextitem cycle changed",
);

/** Other words that lie within a slip of a known one, and mean something else. */
export const NEIGHBOURS = list(`context contents comment consent roles rule rules names same game types typed texts test
  next python function_calls item message document tool_call tool_call_ids tool_response tool_result tool_responses images videos audios
  argument parameter titles lost list past fast indent required_ requires enums strings objects numbers descriptions`);

/** What control tokens are commonly put together from. */
export const MARKER_WORDS =
  list(`begin start end header turn text sentence tool call output response result think channel
  message image vision system user assistant endoftext startoftext`);
