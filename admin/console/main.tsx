import { render } from 'preact';
import { App } from './app.js';
import { watchBroker } from './state/broker.js';

watchBroker();
render(<App />, document.body);
