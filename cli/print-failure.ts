import { describeFailure } from "../sources/failure.ts";

export function printFailure(error: unknown): void {
  console.error(process.env.CHATC_DEBUG ? error : `chatc: ${describeFailure(error)}`);
}
