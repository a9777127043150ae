interface Entry<Call> {
  call: Call;
  answered: boolean;
}

/** A message's calls that wait for their results. Finding one takes the same time however many there are. */
export class Unanswered<Call> {
  /** Each list has its earliest call last. */
  private readonly all: Entry<Call>[] = [];
  private readonly byId = new Map<unknown, Entry<Call>[]>();

  /** `ids` are those that the request gave the calls. */
  constructor(calls: Call[], ids: unknown[]) {
    for (let index = calls.length - 1; index >= 0; index--) {
      const entry = { call: calls[index], answered: false };
      const alike = this.byId.get(ids[index]) ?? [];
      this.byId.set(ids[index], alike);
      alike.push(entry);
      this.all.push(entry);
    }
  }

  /** The earliest call with this id, or the earliest of all for a result that has none. */
  take(id: unknown): Call | undefined {
    const entries = id == null ? this.all : this.byId.get(id);
    let entry = entries?.pop();
    while (entry?.answered) entry = entries?.pop();
    if (entry) entry.answered = true;
    return entry?.call;
  }
}
