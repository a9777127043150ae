import type { JSX } from "preact";
import { TABS, type Tab } from "./state.ts";

const STEPS: Record<string, number> = { ArrowRight: 1, ArrowLeft: TABS.length - 1 };

export function Tabs({ chosen, onChoose }: { chosen: Tab; onChoose(tab: Tab): void }): JSX.Element {
  function onKeyDown({ key, currentTarget }: KeyboardEvent): void {
    if (!STEPS[key]) return;
    const index = (TABS.indexOf(chosen) + STEPS[key]) % TABS.length;
    onChoose(TABS[index]);
    ((currentTarget as HTMLElement).children[index] as HTMLElement).focus();
  }
  return (
    <div class="tabs" role="tablist" onKeyDown={onKeyDown}>
      {TABS.map((tab) => (
        <button
          key={tab}
          type="button"
          role="tab"
          aria-selected={tab === chosen}
          tabIndex={tab === chosen ? 0 : -1}
          onClick={() => onChoose(tab)}
        >
          {tab}
        </button>
      ))}
    </div>
  );
}
