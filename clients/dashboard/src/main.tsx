import { render } from 'preact';
import { App } from './app';
import './styles/base.css';
import './styles/shell.css';
import './styles/parts.css';
import './styles/marks.css';
import './styles/charts.css';

render(<App />, document.body);
