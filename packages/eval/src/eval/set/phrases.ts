import type { Language } from './script.js';

/** Sentences that small talk is put together from. `@` stands for a topic, and `#` for a number. */
export interface Phrases {
  /** The user's statements, which no question asks about. */
  remarks: string[];
  questions: string[];
  advice: string[];
  acknowledgements: string[];
}

/** The same for work with tools, where `@` is a part of a program. */
export interface WorkPhrases {
  requests: string[];
  reports: string[];
}

const list = (text: string): string[] => text.trim().split(/\s*\n\s*/);

export const PHRASES: Record<Language, Phrases> = {
  en: {
    remarks: list(`
      I was reading about @ on the bus earlier.
      A friend of mine has strong opinions on @.
      I spent # minutes on @ yesterday and got nowhere.
      Honestly, I never gave @ much thought before.
      That makes sense, thanks.
      Sorry, I was away from the keyboard for a bit.
      There is an article going round with # tips on @.
      I keep going back and forth on @.
      It has been a long day here.`),
    questions: list(`
      What is the usual advice on @?
      Can you explain how people go about @?
      Is there an easy way to think about @?
      What tends to go wrong with @?
      Tell me more about @.
      How much effort should go into @?
      Any general thoughts on @?`),
    advice: list(`
      With @, it usually pays to begin with the simplest thing that could work and to adjust from there.
      Most people overestimate how long @ will take and underestimate how often they will change their mind.
      A short written checklist makes @ much less tiring, since you stop carrying it all in your head.
      There is no single right approach to @, and habits differ a good deal from one household to the next.
      If you can spare # minutes, try a small version first and see how it feels.
      It helps to separate what is essential from what would merely be pleasant.
      Opinions on @ vary, though the people who are happiest afterwards tend to have kept it modest.
      A common mistake is to compare too many options, when the first two or three already cover the range.
      You could ask someone who has dealt with @ recently what they would do differently.
      Leave a little slack, as small surprises are more likely than large ones.
      Guides to @ often list # steps or more, but only a handful of them make a noticeable difference.
      When in doubt, choose whatever is easiest to undo.
      Coming back to @ after a night of sleep often makes the choice obvious.
      I am happy to go into more detail on any part of that.`),
    acknowledgements: ['Noted.', 'Understood, thank you.', 'Good to know.', 'All right, I will bear that in mind.'],
  },
  de: {
    remarks: list(`
      Zum Thema @ habe ich neulich etwas gelesen.
      Ein Bekannter redet ständig über @.
      Gestern habe ich # Minuten mit dem Thema @ verbracht.
      Über @ habe ich ehrlich gesagt nie nachgedacht.
      Das leuchtet mir ein, danke.
      Entschuldigung, ich war kurz weg.
      Im Netz kursiert eine Liste mit # Tipps zum Thema @.`),
    questions: list(`
      Was rät man üblicherweise zum Thema @?
      Worauf kommt es beim Thema @ an?
      Was geht beim Thema @ häufig schief?
      Ich wüsste gern mehr über @.
      Lohnt sich viel Aufwand beim Thema @?`),
    advice: list(`
      Beim Thema @ fängt man am besten mit der einfachsten Lösung an und bessert später nach.
      Viele überschätzen den Aufwand für @ und schieben die Sache deshalb lange vor sich her.
      Eine kurze Liste hilft, weil man dann nicht alles im Kopf behalten muss.
      Ein Patentrezept für @ gibt es nicht, die Gewohnheiten sind sehr verschieden.
      Wer # Minuten übrig hat, probiert es zunächst im Kleinen aus.
      Es lohnt sich, das Notwendige vom bloß Angenehmen zu trennen.
      Ratgeber zum Thema @ nennen oft # Schritte, von denen nur wenige spürbar etwas ändern.
      Im Zweifel wählt man, was sich am leichtesten rückgängig machen lässt.
      Etwas Spielraum schadet selten, denn kleine Überraschungen sind häufiger als große.
      Auf Wunsch erkläre ich einzelne Punkte gern ausführlicher.`),
    acknowledgements: ['Notiert.', 'Verstanden, vielen Dank.', 'Gut zu wissen.'],
  },
  es: {
    remarks: list(`
      Esta mañana leí algo sobre @.
      Un amigo no para de hablar de @.
      Ayer dediqué # minutos a pensar en @.
      La verdad es que nunca había pensado en @.
      Tiene sentido, gracias.
      Perdona, estaba con otra cosa.
      Circula por ahí una lista de # consejos sobre @.`),
    questions: list(`
      ¿Qué se suele aconsejar sobre @?
      ¿Qué suele salir mal con @?
      ¿Hay una forma sencilla de enfocar @?
      Cuéntame más sobre @.
      ¿Merece la pena esforzarse mucho con @?`),
    advice: list(`
      Con @ conviene empezar por lo más sencillo e ir ajustando sobre la marcha.
      Mucha gente exagera el esfuerzo que exige @ y por eso lo va dejando.
      Una lista breve ayuda, porque así no hay que llevarlo todo en la cabeza.
      No existe una única manera de plantear @, y las costumbres varían bastante.
      Si dispones de # minutos, haz primero una prueba a pequeña escala.
      Resulta útil separar lo imprescindible de lo que solo sería agradable.
      Las guías sobre @ enumeran hasta # pasos, aunque pocos se notan de verdad.
      Ante la duda, elige lo que sea más fácil de deshacer.
      Deja algo de margen, ya que las sorpresas pequeñas abundan más que las grandes.
      Puedo entrar en más detalle en cualquiera de estos puntos.`),
    acknowledgements: ['Anotado.', 'Entendido, gracias.', 'Bueno es saberlo.'],
  },
  vi: {
    remarks: list(`
      Sáng nay tôi có đọc một bài về @.
      Một người quen cứ nói mãi về @.
      Hôm qua tôi mất # phút nghĩ về @.
      Thật ra trước giờ tôi ít để ý đến @.
      Nghe hợp lý đấy, cảm ơn bạn.
      Xin lỗi, nãy tôi bận một chút.
      Trên mạng có danh sách # mẹo về @.`),
    questions: list(`
      Người ta thường khuyên gì về @?
      Điều gì hay trục trặc trong @?
      Có hướng nào đơn giản cho @ không?
      Kể thêm cho tôi về @ đi.
      Có đáng bỏ nhiều công cho @ không?`),
    advice: list(`
      Với @, tốt nhất là bắt đầu từ điều đơn giản rồi điều chỉnh dần.
      Nhiều người tưởng @ rất tốn công nên cứ lần lữa mãi.
      Một danh sách ngắn rất hữu ích, vì bạn khỏi phải nhớ hết trong đầu.
      Chẳng có công thức chung cho @, mỗi nơi một thói quen.
      Nếu rảnh # phút, bạn hãy thử ở quy mô nhỏ xem sao.
      Hãy tách điều thiết yếu khỏi điều chỉ để cho vui.
      Các bài hướng dẫn về @ hay liệt kê tới # bước, nhưng chỉ vài bước thật sự quan trọng.
      Lúc phân vân, hãy chọn phương án dễ làm lại nhất.
      Hãy chừa chút thời gian dự phòng, vì chuyện bất ngờ nho nhỏ rất hay xảy ra.
      Tôi có thể giải thích kỹ hơn từng ý nếu bạn muốn.`),
    acknowledgements: ['Tôi ghi nhận rồi.', 'Đã rõ, cảm ơn bạn.', 'Vâng, tôi sẽ lưu ý.'],
  },
};

export const WORK_PHRASES: Partial<Record<Language, WorkPhrases>> = {
  en: {
    requests: list(`
      Have a look at the @ next.
      What does the @ say?
      The @ was noisy about # minutes ago, check it.
      Go through the @ once more, please.
      I always lose track of the @. Show me where it stands.
      Is the @ behaving?`),
    reports: list(`
      The @ looks healthy, with nothing unusual in its output.
      I went through # lines from the @ and saw only routine messages.
      The @ has been checked, and it behaves as before.
      There are a few warnings from the @, all of them harmless.`),
  },
  de: {
    requests: list(`
      Sieh dir als Nächstes den @ an.
      Was meldet der @?
      Der @ war vor # Minuten unruhig, prüf das mal.
      Geh den @ bitte noch einmal durch.`),
    reports: list(`
      Der @ sieht gesund aus, die Ausgabe ist unauffällig.
      Ich habe # Zeilen vom @ gelesen und nur Routine gefunden.
      Vom @ kommen ein paar Warnungen, alle harmlos.`),
  },
};
