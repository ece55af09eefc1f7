import { render } from 'preact';
import { App } from './app.js';
import { watchBroker } from './state/broker.js';
import { watchUser } from './state/user.js';

watchBroker();
watchUser();
render(<App />, document.body);
