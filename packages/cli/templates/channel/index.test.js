import { connect } from 'node:net';
import { test } from 'node:test';
import { channelSuite } from 'threadkeep/testkit';
import plugin from './index.js';

channelSuite(test, (stateDir) => ({
  plugin,
  person() {
    const socket = connect(`${stateDir}/NAME.sock`).setEncoding('utf8');
    let heard = '';
    socket.on('data', (text) => (heard += text));
    return { say: (text) => void socket.write(`${text}\n`), heard: () => heard };
  },
}));
