import { computed, effect, signal } from '@preact/signals';

const STORAGE_KEY = 'millrace-theme';

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const systemTheme = signal(systemIsDark.matches ? 'dark' : 'light');
const chosenTheme = signal(localStorage.getItem(STORAGE_KEY));

export const theme = computed(() => chosenTheme.value ?? systemTheme.value);

systemIsDark.addEventListener('change', ({ matches }) => (systemTheme.value = matches ? 'dark' : 'light'));
effect(() => {
  document.documentElement.style.colorScheme = theme.value;
});

/** Choosing the system's theme goes back to following the system. */
export function switchTheme(): void {
  const other = theme.value === 'dark' ? 'light' : 'dark';
  chosenTheme.value = other === systemTheme.value ? null : other;
  if (chosenTheme.value === null) localStorage.removeItem(STORAGE_KEY);
  else localStorage.setItem(STORAGE_KEY, other);
}
