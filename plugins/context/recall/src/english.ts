const listed = (words: string): string[] => words.trim().split(/\s+/);

export const STOP_WORDS: ReadonlySet<string> = new Set(
  listed(`a about after all also am an and any are as at be been but by can could d did do does for from had has have he
  her him his how i if in into is it its just ll m me my of on or our re s she so some t than that the their them then
  there these they this to us ve was we were what when where which who whom why will with would you your`),
);

/** Common in English, and rare in other languages. */
export const ENGLISH_MARKERS: ReadonlySet<string> = new Set(
  listed('and from it that the they this what with would you your'),
);

/** The irregular forms that a stemmer cannot trace, with their base. Those that are mostly other words are left out. */
export const BASE_FORMS: ReadonlyMap<string, string> = new Map(
  listed(`become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought catch:caught
  child:children choose:chose,chosen come:came draw:drew,drawn drink:drank,drunk drive:drove,driven eat:ate,eaten
  fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown foot:feet forget:forgot,forgotten
  freeze:froze,frozen get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hear:heard hide:hid,hidden
  hold:held keep:kept knife:knives know:knew,known lead:led lend:lent lose:lost make:made man:men mean:meant meet:met
  mouse:mice pay:paid ride:rode,ridden run:ran say:said see:saw,seen sell:sold send:sent shelf:shelves shoot:shot
  show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood steal:stole,stolen
  swim:swam,swum take:took,taken teach:taught tell:told think:thought throw:threw,thrown tooth:teeth
  understand:understood wake:woke,woken wear:wore,worn wife:wives win:won woman:women
  write:wrote,written`).flatMap((group) => {
    const [base = '', ...forms] = group.split(/[:,]/);
    return forms.map((form): [string, string] => [form, base]);
  }),
);
