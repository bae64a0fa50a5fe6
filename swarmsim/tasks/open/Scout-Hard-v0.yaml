extends: Scout-Easy-v0
description: One drone tells three dogs which of four pens each sheep belongs in, with short sight and a poor radio.
environment:
  goals:
    pens: {count: 4, region: {center: {inner: 21, outer: 23}}}
populations:
  sheep: {count: 10, min_count: 6, start: {radius: 12}}
  dogs: {count: 3, start: {radius: 15}}
  drone: {start: {radius: 15}}
task:
  sensing_radius: 12
  messages: {senders: 3, loss: 0.2}
  horizon: 1500
observation:
  terms:
    pens: {count: 4}
