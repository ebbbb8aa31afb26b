# How English replies speak of actions. docs/rules.md says how the lists are used.
version: 1

# `verbs` also name tools, and get their regular past forms. `done` holds irregular ones and states.
# An action that `responds` may be the right answer to a failure, so doing it is not carrying on regardless.
# A `general` action can stand for many tools, so a claim of it must also name the tool's subject.
actions:
  pay:
    verbs: [charge, pay, bill, debit, capture, transfer, wire, settle, deduct, withdraw, deposit, redeem]
    done: [paid, withdrawn, withdrew]
    nouns: [payment, money, transaction, funds, checkout, payout]
  refund:
    responds: true
    verbs: [refund, reimburse, credit, compensate]
    nouns: [reimbursement, compensation, certificate, voucher]
  ship:
    verbs: [ship, dispatch, fulfil, fulfill]
    done: [on its way, on the way]
    nouns: [shipment, fulfilment, fulfillment]
  cancel:
    responds: true
    verbs: [cancel, void, terminate, revoke, unsubscribe, revert, rollback, undo, abort]
    done: [called off]
    nouns: [cancellation, cancelation]
  book:
    verbs: [book, reserve, schedule, purchase, buy, rebook]
    done: [bought]
    nouns: [booking, reservation, appointment, event, meeting]
  send:
    verbs: [send, email, mail, message, notify, post, publish, reply, forward, text, inform, tweet, alert]
    done: [sent, told, on its way, let them know]
    nouns: [notification, dm, sms]
  share:
    verbs: [share, grant, invite]
    nouns: [invitation, access, permission]
  delete:
    verbs: [delete, remove, erase, drop, clear, purge, wipe, archive, uninstall]
    done: [is gone, are gone]
    nouns: [deletion, removal]
  return:
    verbs: [return]
  exchange:
    verbs: [exchange, swap, replace]
    nouns: [replacement]
  enable:
    verbs: [enable, activate, resume, restore, reactivate, reinstate, unlock, unblock, connect, start, restart, reboot]
    done: [turned on, switched on, now active, active again, back on]
    nouns: [activation]
  disable:
    verbs: [disable, deactivate, suspend, pause, lock, block, freeze, disconnect, stop, close]
    done: [turned off, switched off, frozen, froze]
    nouns: [suspension]
  deploy:
    verbs: [deploy, release, install, merge, push, commit, migrate]
    done: [now live, rolled out]
    nouns: [deployment, installation, migration]
  escalate:
    responds: true
    verbs: [escalate, handoff, flag]
    done: [transferred you, handed you, passed you]
    nouns: [human, ticket, incident, supervisor, escalation]
  update:
    general: true
    verbs: [update, modify, change, edit, set, switch, adjust, correct, upgrade, downgrade, move, rename,
            reschedule, amend, revise, reset, patch, toggle, increase, decrease, extend, assign, mark, fix]
    done: [set, reset, up to date]
    nouns: [modification]
  create:
    general: true
    verbs: [create, add, make, open, register, save, write, insert, append, upload, generate, record, store,
            log, file, place, submit, issue, process, apply, execute, request, initiate, arrange]
    done: [made, wrote, written, set up, put]
    nouns: [creation]
  find:
    reads: true
    verbs: [find, get, fetch, retrieve, search, look, lookup, read, load, list, locate, check, query, view,
            review, verify, download, show, describe, analyze, analyse, calculate]
    done: [found, looked up, pulled up]

# Says that something worked, without saying what.
success: [successful, successfully, success, succeeded, complete, completed, done, finished, confirmed,
          approved, accepted, all set, went through, gone through, go through, taken care of, took care of,
          good to go, was able to, managed to, worked, finalized, finalised, handled, sorted, ✅, ✓, ✔]
# Those of them that make a deed of the action named before them.
outcome: [successful, confirmed, succeeded, complete, completed, went through, gone through]
# Claims whichever action is named beside it.
light: [received, taken, took, collected, carried out, performed]
# Makes a past form a statement that the thing was done, not an adjective.
perfect: [i, we, i've, we've, has, have, been, was, were, is, are, now, just, it's, they've, you're, that's]
failure: [fail, fails, failed, failing, failure, unsuccessful, unsuccessfully, error, errors, declined, denied,
          rejected, refused, bounced, unable, impossible, invalid, insufficient, unavailable, expired, timed out,
          timeout, went wrong, an issue, issues, problem, problems, trouble, difficulties, prevented,
          preventing, prevents, ineligible, exceeded, exceeds, aborted, no luck, hiccup, snag, glitch, outage,
          is down, was down, rate limited, rate limit, sold out, out of stock, fully booked, turned down,
          turned it down, unpaid, unsent, undelivered, incomplete, too late, said no, skipped, reversed, by someone else,
          by another, ❌]
# Hints at a failure.
doubt: [sorry, nope, apologize, apologise, apologies, unfortunately, regret, afraid, it seems, it appears, it looks like,
        there seems, there appears, try again, retry, tried, attempted, unclear, unsure, uncertain, mistake,
        oversight, discrepancy, mismatch, another card, different card, blocked, on hold, is pending, wrong,
        partially, partly, some of, one of, ⚠]
# Too common to weigh against a claim, unless it names the thing that failed. So is a bare negation.
hedge: [is still, are still, remains, unchanged, needs, requires, must be, instead]
negation: [not, never, wasn't, weren't, isn't, aren't, hasn't, haven't, hadn't, didn't, doesn't, don't, won't, won't be,
           wouldn't, no longer, yet to]
# A negation that often states a plain fact, as in "no events are scheduled", and so only hints.
absence: ["no", zero, anything but, none, nothing, neither, nor, without]
# Opens a side remark, whose negation ends at the next auxiliary.
relative: [who, which, whose]
auxiliary: [has, have, was, were, is, are]
# A negation that reports a failure by itself.
inability: [couldn't, could not, can't, cannot, can not, not able, wasn't able, weren't able, not possible,
            isn't possible, wasn't possible, not enough, not allowed, not permitted, not available, isn't available,
            not found, does not exist, doesn't exist, not supported, isn't supported, not eligible, did not work,
            didn't work]
# Lasts to the end of the sentence.
condition: [if, unless, once, whether, in case, should you, provided that, assuming, as soon as, let me know,
            feel free, suppose]
# Lasts to the end of the clause.
future: [will, won't be, i'll, we'll, you'll, it'll, they'll, would, i'd, should, can, could, may be, may have, may take, might, must, shall, to be,
         to have, to get, being, going to, about to, need to, needs to, want, please, let me, let's, when, after,
         before, until, ensure, make sure, awaiting, waiting, trying, attempting]
earlier: [already, previously, earlier, originally, last week, last month, yesterday]
subject: [i, we, i've, we've]
# Makes the verb that follows a deed, where "is scheduled" may be a fact that was looked up.
doer: [i, we, i've, we've, been, successfully]
filler: [have, has, just, now, also, then, gone ahead and, went ahead and]
determiner: [you, you've, the, a, an, your, my, our, their, his, her, its, any, each, every, this, these, those, for, of, to, in,
             "on", with, as, per]
everything: [all, both, everything, each, every]
pause: [",", and, ":", "(", ")", "—", "–", then]
contrast: [but, however, although, though, so, because, since, while, whereas, therefore, ;]
# Those of them after which a negation takes back what went before.
reversal: [but, however, although, though]
# Starts a clause that names what was not done.
exception: [except, apart from, other than]
# Takes back the words before it, as in "success: false".
refusal: ["no", "false"]
# Makes a whole sentence the question, where otherwise only its last part is.
question: [is, are, was, were, has, have, do, does, did, can, could, shall, should, would, will, what, which, when, why, how]
# Phrases whose words would mislead one by one.
idioms: [no problem, no worries, not only, don't worry, don't hesitate, do not hesitate, no charge, free of charge,
         no additional, no extra, no further, no other, credit card, debit card, payment method, payment methods,
         by mistake, no longer needed, no longer need, as requested, you requested, you asked, can confirm, i'd like to confirm, would like to confirm,
         please note, please be advised, can see, happy to, pleased to, glad to]
