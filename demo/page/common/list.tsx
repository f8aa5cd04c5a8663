// The visitor's list: choosing or dropping a file, its sheet and its header.
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { engine } from './engine.ts';
import type { Layout, Preview } from './model.ts';
import { Alert, Notes } from './outcome.tsx';

const TYPING_PAUSE_MS = 150;

export interface List {
  from?: File | string;
  layout: Layout;
  /** What the worker has read. While `isLoading`, it may be that of the text before the last keystroke. */
  preview?: Preview;
  error?: string;
  isLoading: boolean;
  choose(from: File | string | undefined, layout?: Layout): void;
}

/** `onChange` runs whenever the list becomes another, so that no answer outlives its list. */
export function useList(onChange: () => void, keepsCommas = false): List {
  const [list, setList] = useState<Omit<List, 'choose'>>({ layout: {}, isLoading: false });
  const { from, layout } = list;
  useEffect(() => {
    if (!from) return;
    let isCurrent = true;
    const finish = (outcome: Partial<List>): void =>
      void (isCurrent && setList({ from, layout, isLoading: false, ...outcome }));
    const load = (): Promise<void> =>
      engine.load(from, layout, keepsCommas).then(
        (preview) => finish({ preview }),
        ({ message }: Error) => finish({ error: message }),
      );
    const pause = setTimeout(load, typeof from === 'string' ? TYPING_PAUSE_MS : 0);
    return () => {
      isCurrent = false;
      clearTimeout(pause);
    };
  }, [from, layout, keepsCommas]);
  return {
    ...list,
    choose(next, nextLayout = {}) {
      onChange();
      // Keeping the controls in place keeps the keyboard's focus on them.
      const isSame = next === from || (typeof next === 'string' && typeof from === 'string');
      setList({
        from: next,
        layout: nextLayout,
        isLoading: Boolean(next),
        preview: next && isSame ? list.preview : undefined,
      });
    },
  };
}

/** Takes a file that is dropped anywhere on the page. Returns whether one is being dragged. */
function useDrop(onFile: (file: File) => void): boolean {
  const [isDragging, setDragging] = useState(false);
  useEffect(() => {
    document.ondragleave = (): void => setDragging(false);
    document.ondragover = (event): void => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      setDragging(true);
    };
    document.ondrop = (event): void => {
      setDragging(false);
      const file = event.dataTransfer?.files[0];
      if (!file) return;
      event.preventDefault();
      onFile(file);
    };
  });
  return isDragging;
}

function LayoutChooser({ list, preview }: { list: List; preview: Preview }): VNode {
  const { from, layout, choose } = list;
  return (
    <div class="row">
      {preview.sheets.length > 1 && (
        <label class="field">
          Sheet
          <select
            value={layout.sheet ?? preview.sheet}
            onChange={({ currentTarget }) => choose(from, { sheet: currentTarget.value })}
          >
            {preview.sheets.map((sheet) => (
              <option key={sheet} value={sheet}>
                {sheet}
              </option>
            ))}
          </select>
        </label>
      )}
      <label class="tick">
        <input
          type="checkbox"
          checked={layout.header ?? preview.header}
          onChange={({ currentTarget }) => choose(from, { ...layout, header: currentTarget.checked })}
        />
        The first row names the columns
      </label>
      {(preview.hasHiddenRows || layout.visibleRows !== undefined) && (
        <label class="tick">
          <input
            type="checkbox"
            checked={layout.visibleRows}
            onChange={({ currentTarget }) => choose(from, { ...layout, visibleRows: currentTarget.checked })}
          />
          Leave out hidden rows
        </label>
      )}
    </div>
  );
}

/** `children` stand in the file's place while there is none. */
export function ListChooser({
  list,
  isLocked,
  children,
}: {
  list: List;
  isLocked?: boolean;
  children?: ComponentChildren;
}): VNode {
  const { from, preview, error, isLoading, choose } = list;
  const file = from instanceof File ? from : undefined;
  const picker = useRef<HTMLInputElement>(null);
  const isDragging = useDrop((dropped) => void (isLocked || choose(dropped)));
  const isLarge = !file && !children;
  return (
    <>
      {!file && children}
      <div class={`drop ${isLarge ? 'large' : ''} ${isDragging ? 'dragging' : ''}`}>
        {file ? (
          <strong>{file.name}</strong>
        ) : (
          <span class="hint">Drop a file here: Excel (xlsx), CSV, text or JSON Lines.</span>
        )}
        {file && isLoading && <span class="hint">Reading…</span>}
        <button type="button" class="quiet" onClick={() => picker.current?.click()}>
          {file ? 'Choose another' : 'Choose a file'}
        </button>
        {file && children && (
          <button type="button" class="quiet" onClick={() => choose(undefined)}>
            Type instead
          </button>
        )}
        <input
          ref={picker}
          type="file"
          hidden
          onChange={({ currentTarget }) => {
            if (currentTarget.files?.[0]) choose(currentTarget.files[0]);
            // Or choosing the same file again, after editing it, would go unnoticed.
            currentTarget.value = '';
          }}
        />
      </div>
      {file && <Alert message={error} />}
      {preview && (file || preview.columns.length > 1) && <LayoutChooser list={list} preview={preview} />}
      <Notes notes={preview?.notes ?? []} />
    </>
  );
}
