import { render } from 'preact';
import { App } from './app.js';
import { applySavedTheme } from './theme.js';

applySavedTheme();
render(<App />, document.body);
